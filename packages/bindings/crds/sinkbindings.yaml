apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sinkbindings.sources.knative.dev
  labels:
    duck.knative.dev/binding: 'true'
    duck.knative.dev/source: 'true'
    eventing.knative.dev/source: 'true'
spec:
  group: sources.knative.dev
  scope: Namespaced
  names:
    kind: SinkBinding
    plural: sinkbindings
    singular: sinkbinding
    categories: [all, knative, sources, bindings]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - { name: Sink, type: string, jsonPath: .status.sinkUri }
        - { name: Age, type: date, jsonPath: .metadata.creationTimestamp }
        - { name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status' }
        - { name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason' }
      schema:
        openAPIV3Schema:
          description: Tells workloads where to send their CloudEvents, in the variable K_SINK.
          type: object
          required: [spec]
          properties:
            apiVersion: { type: string }
            kind: { type: string }
            metadata: { type: object }
            spec:
              description: Which workloads send events, and to whom.
              type: object
              required: [subject, sink]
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
                sink:
                  description: The receiver. Give a ref, an absolute uri, or a ref and a uri relative to its address.
                  type: object
                  properties:
                    ref:
                      description: A Service, or an object that has an address in its status.
                      type: object
                      properties:
                        apiVersion: { type: string, description: 'Its API version, such as eventing.knative.dev/v1.' }
                        kind: { type: string, description: 'Its kind, such as Broker.' }
                        namespace: { type: string, description: "Its namespace. The default is the binding's." }
                        name: { type: string, description: Its name. }
                    uri: { type: string, description: 'A URL, or beside a ref a path and query.' }
                    CACerts:
                      description: Certificates in PEM by which to trust the receiver, in place of those that it reports.
                      type: string
                    audience:
                      description: The audience of OIDC tokens for the receiver, in place of the one that it reports.
                      type: string
                ceOverrides:
                  description: What the workloads should change in each event. They get it as JSON in K_CE_OVERRIDES.
                  type: object
                  properties:
                    extensions:
                      description: Attributes to set. A name has only ASCII letters and digits.
                      type: object
                      additionalProperties: { type: string }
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
                sinkUri: { type: string, description: The last address that the sink resolved to. }
                sinkCACerts: { type: string, description: The certificates in PEM that go with that address. }
                sinkAudience: { type: string, description: The OIDC audience that goes with that address. }
                oidcTokenSecretName: { type: string, description: The Secret that holds the workloads' OIDC token. }
                auth:
                  description: Who the workloads are to the sink.
                  type: object
                  properties:
                    serviceAccountName: { type: string, description: The ServiceAccount that the token is for. }
                    serviceAccountNames:
                      description: For sources with several identities. A SinkBinding leaves it empty.
                      type: array
                      items: { type: string }
                ceAttributes:
                  description: For sources that know which events they send. A SinkBinding leaves it empty.
                  type: array
                  items:
                    type: object
                    properties:
                      type: { type: string, description: The type of the events. }
                      source: { type: string, description: The source of the events. }
                annotations:
                  description: What else the controller has resolved, such as the names of trust bundles.
                  type: object
                  additionalProperties: { type: string }
