apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  labels:
    database: orders
spec:
  selector:
    matchLabels:
      app: orders
  template:
    metadata:
      labels:
        app: orders
    spec:
      containers:
        # Once bound, it reaches the database at 127.0.0.1:3306 and finds its login in /var/bindings/cloudsql/secrets.
        - name: app
          image: orders:1.0
