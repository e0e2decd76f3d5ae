# Karpenter on AWS: two static nodes, growth of the same kind, and spot of any recent compute family for batch work.
config:
  aws:region: eu-central-1
  kubetide:cluster:
    name: shop-karpenter
    cloud: aws
    version: "1.35"
    zones: [eu-central-1a, eu-central-1b]
  kubetide:autoscaler:
    engine: karpenter
    identity: pod-identity
  kubetide:nodeGroups:
    general:
      instanceTypes: [m6i.xlarge, m6a.xlarge]
      min: 2
      max: 20
    batch:
      instanceTypes: [c6i.2xlarge]
      spot: true
      min: 0
      max: 10
      taints: ["workload=batch:NoSchedule"]
      karpenter:
        requirements:
          - {key: karpenter.k8s.aws/instance-category, values: [c]}
          - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: [5]}
        expireAfter: 168h
        disruption:
          consolidateAfter: 1m
          budgets: [{nodes: 20%}, {nodes: 0, schedule: "0 8 * * 1-5", duration: 10h, reasons: [Underutilized]}]
  kubetide:workloads:
    web:
      image: nginx:1.27
      cpu: 500m
      memory: 512Mi
      scale: {min: 4, max: 60, cpu: 70, profile: critical}
  kubetide:headroom:
    tenth:
      for: web
      pods: 12
      share: 10%
