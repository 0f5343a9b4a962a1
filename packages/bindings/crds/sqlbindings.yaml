apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sqlbindings.bindings.mattmoor.dev
  labels:
    duck.knative.dev/binding: 'true'
spec:
  group: bindings.mattmoor.dev
  scope: Namespaced
  names:
    kind: SQLBinding
    plural: sqlbindings
    singular: sqlbinding
    shortNames: [sqlb]
    categories: [all, mattmoor]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason' }
        - { name: Matched, type: integer, jsonPath: .status.subjects.matched }
        - { name: Bound, type: integer, jsonPath: .status.subjects.bound }
        - { name: Secret, type: string, jsonPath: .spec.secret.name, priority: 1 }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
      schema:
        openAPIV3Schema:
          description: Gives workloads a database's connection string.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: Which workloads get which Secret.
              type: object
              required: [subject, secret]
              properties:
                subject:
                  description: The workloads to bind. Give either a name or a selector.
                  type: object
                  required: [apiVersion, kind]
                  properties:
                    apiVersion: { type: string, description: 'The API version of the workloads, such as apps/v1.' }
                    kind: { type: string, description: 'The kind of the workloads, such as Deployment.' }
                    namespace: { type: string, description: "Must be the binding's namespace, which is the default." }
                    name: { type: string, description: The name of one workload. }
                    selector:
                      description: Chooses workloads by their own labels, not their pods'. An empty one chooses all.
                      type: object
                      x-kubernetes-map-type: atomic
                      properties:
                        matchLabels:
                          description: Labels that a workload must have.
                          type: object
                          additionalProperties: { type: string }
                        matchExpressions:
                          description: Requirements that a workload's labels must all meet.
                          type: array
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: { type: string, description: The label's key. }
                              operator:
                                description: How the label relates to the values.
                                type: string
                                enum: [In, NotIn, Exists, DoesNotExist]
                              values:
                                description: Required for In and NotIn, and empty otherwise.
                                type: array
                                items: { type: string }
                secret:
                  description: >-
                    A Secret in the binding's namespace, whose keys become files in /var/bindings/sql.
                    Give it connectionstr.
                  type: object
                  required: [name]
                  properties:
                    name: { type: string, description: The name of the Secret. }
            status:
              description: What the controller last saw and did.
              type: object
              properties:
                observedGeneration:
                  description: The generation of the binding that this status describes.
                  type: integer
                  format: int64
                conditions:
                  description: Ready, and the conditions that it depends on.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: { type: string, description: What the condition is about. }
                      status: { type: string, description: 'True, False or Unknown.' }
                      severity: { type: string, description: Empty if Ready depends on the condition. }
                      reason: { type: string, description: The cause in one word. }
                      message: { type: string, description: The cause and what to do about it. }
                      lastTransitionTime: { type: string, format: date-time, description: When it last changed. }
                subjects:
                  description: The workloads that the subject chooses.
                  type: object
                  properties:
                    matched: { type: integer, description: How many there are. }
                    bound: { type: integer, description: How many of them are bound. }
                    unbound:
                      description: Some of those that are not bound, and why.
                      type: array
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: { type: string, description: The workload's name. }
                          reason: { type: string, description: The cause in one word. }
                          message: { type: string, description: The cause and what to do about it. }
                subjectKinds:
                  description: The kinds whose workloads may still carry this binding, former subjects included.
                  type: array
                  items:
                    type: object
                    required: [apiVersion, kind]
                    properties:
                      apiVersion: { type: string, description: The API version of the workloads. }
                      kind: { type: string, description: The kind of the workloads. }
