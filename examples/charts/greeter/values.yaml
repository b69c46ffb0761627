image: tiny:1  # any busybox image
role: web  # or job
replicas: 2
page: |
  Hello
