apiVersion: eventing.knative.dev/v1
kind: Broker
metadata:
  name: orders
  annotations:
    eventing.knative.dev/broker.class: Kafka
spec:
  config: { apiVersion: v1, kind: ConfigMap, namespace: knative-eventing, name: kafka-broker-config }
  delivery: { retry: 3, backoffDelay: PT0.5S }
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: billing
spec:
  broker: orders
  filters:
    - exact: { type: com.example.order.placed }
  subscriber:
    ref: { apiVersion: v1, kind: Service, name: billing }
---
apiVersion: v1
kind: Service
metadata:
  name: billing
spec:
  ports:
    - port: 80
