config:
  aws:region: eu-central-1
  kubetide:cluster: {name: frankfurt, cloud: aws, version: "1.35", zones: [eu-central-1a, eu-central-1b]}
  kubetide:nodeGroups:
    general: {instanceTypes: [m6i.large], min: 1, max: 10}
