config:
  selectel:region: ru-7
  selectel:projectId: 0123456789abcdef0123456789abcdef
  kubetide:cluster: {name: moscow, cloud: selectel, version: "1.35"}
  kubetide:nodeGroups:
    general: {cpu: 4, memory: 8Gi, min: 2, max: 10}
