config:
  aws:region: eu-central-1
  kubetide:cluster: {name: shop, cloud: aws, version: "1.35", zones: [eu-central-1a, eu-central-1b]}
  kubetide:nodeGroups:
    general: {instanceTypes: [m6i.large], min: 1, max: 10}
  kubetide:workloads:
    web: {image: "nginx:1.27", cpu: 500m, memory: 512Mi, scale: {min: 2, max: 6}}
  kubetide:headroom:
    web-burst: {for: web, pods: 4}
