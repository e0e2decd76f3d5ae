# Every way to scale pods: an HPA on a custom metric, KEDA from zero, a VPA, night jobs, and headroom for the day.
config:
  aws:region: eu-central-1
  kubetide:cluster:
    name: scaling
    cloud: aws
    version: "1.35"
    zones: [eu-central-1a, eu-central-1b]
  kubetide:nodeGroups:
    general:
      instanceTypes: [m6i.large]
      min: 2
      max: 20
  kubetide:charts:
    prometheusUrl: http://prometheus.monitoring.svc:9090
  kubetide:workloads:
    web:
      image: nginx:1.27
      namespace: shop
      port: 80
      cpu: 500m
      memory: 512Mi
      scale: {min: 2, max: 12, cpu: 70, profile: critical}
      vertical: {mode: InPlaceOrRecreate, resources: [memory], max: {memory: 2Gi}}
    api:
      image: nginx:1.27
      namespace: shop
      cpu: 250m
      memory: 256Mi
      scale:
        max: 8
        metrics: [{name: http_requests_per_second, target: 100}]
    mailer:
      image: busybox:1.37
      command: [sleep, infinity]
      namespace: shop
      cpu: 250m
      memory: 256Mi
      scale:
        min: 0
        max: 10
        triggers:
          - type: aws-sqs-queue
            metadata:
              queueURL: https://sqs.eu-central-1.amazonaws.com/123456789012/mail
              awsRegion: eu-central-1
              queueLength: 20
          - type: kafka
            metadata: {bootstrapServers: "kafka.shop.svc:9092", consumerGroup: mailer, topic: orders, sasl: plaintext}
            auth:
              username: {secret: kafka, key: username}
              password: {secret: kafka, key: password}
  kubetide:quotas:
    shop: {}
  kubetide:jobs:
    reindex:
      schedule: "0 2 * * *"
      timeZone: Europe/Berlin
      deadline: 4h
      image: busybox:1.37
      command: [sleep, "600"]
      cpu: 500m
      memory: 1Gi
      parallelism: 4
  kubetide:headroom:
    web-burst:
      for: web
      pods: 2
    mornings:
      for: web
      pods: 0
      timeZone: Europe/Berlin
      schedule: [{start: "07:30", end: "11:00", days: 1-5, pods: 6}]
