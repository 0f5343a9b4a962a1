apiVersion: bindings.mattmoor.dev/v1alpha1
kind: GoogleCloudSQLBinding
metadata:
  name: orders-db
spec:
  subject:
    apiVersion: apps/v1
    kind: Deployment
    selector:
      matchLabels:
        database: orders
  secret:
    name: orders-db-login
  instance: shop:europe-west1:orders
