# Karpenter on Selectel, with Cilium: two static nodes, and preemptible ones of 4 vCPUs or more for batch work.
config:
  selectel:region: ru-7
  selectel:projectId: 0123456789abcdef0123456789abcdef
  kubetide:cluster:
    name: shop-karpenter
    cloud: selectel
    version: "1.35"
    zones: [ru-7a]
    cni: cilium
  kubetide:autoscaler:
    engine: karpenter
  kubetide:nodeGroups:
    general:
      cpu: 4
      memory: 8Gi
      min: 2
      max: 10
    batch:
      cpu: 8
      memory: 16Gi
      spot: true
      min: 0
      max: 6
      diskType: fast
      taints: ["workload=batch:NoSchedule"]
      karpenter:
        requirements:
          - {key: karpenter.k8s.selectel/instance-category, values: [SL]}
          - {key: karpenter.k8s.selectel/instance-cpu, operator: Gt, values: [3]}
  kubetide:workloads:
    web:
      image: nginx:1.27
      cpu: 500m
      memory: 512Mi
      scale: {min: 4, max: 40, cpu: 70, profile: critical}
  kubetide:headroom:
    web-burst:
      for: web
      pods: 4
