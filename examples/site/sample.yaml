apiVersion: example.com/v1
kind: Site
metadata:
  name: hello
spec:
  content: hello-pages
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hello-pages
data:
  index.html: <h1>Hello</h1>
