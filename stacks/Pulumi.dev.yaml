# A small cluster to start from: two zones, one NAT gateway, and room for two more pods of one service.
config:
  aws:region: eu-central-1
  kubetide:cluster:
    name: dev
    cloud: aws
    version: "1.35"
    zones: [eu-central-1a, eu-central-1b]
    network: {nat: single}
  kubetide:nodeGroups:
    general:
      instanceTypes: [t3.medium]
      min: 1
      max: 4
  kubetide:workloads:
    web:
      image: nginx:1.27
      port: 80
      cpu: 250m
      memory: 256Mi
      scale: {min: 2, max: 10, cpu: 70}
  kubetide:headroom:
    web-burst:
      for: web
      pods: 2
