apiVersion: example.com/v1
kind: ProxyBinding
metadata:
  name: egress
spec:
  subject:
    apiVersion: apps/v1
    kind: Deployment
    selector:
      matchLabels: { egress: proxy }
  url: http://proxy.example.com:3128
