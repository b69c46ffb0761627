replicas: 1
page: |
  Hello from a chart
