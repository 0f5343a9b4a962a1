apiVersion: v1
kind: Secret
metadata:
  name: orders-db-login
stringData:
  # Only the proxy sees this: the key of a service account that has the role Cloud SQL Client.
  credentials.json: '{ "type": "service_account" }'
  username: orders
  password: change-me
