# For kube-apiserver's --authorization-config, which takes the place of --authorization-mode.
# Kubernetes 1.30 and 1.31 need v1beta1 here. 1.29 needs v1alpha1, and
# --feature-gates=StructuredAuthorizationConfiguration=true.
apiVersion: apiserver.config.k8s.io/v1
kind: AuthorizationConfiguration
authorizers:
  # First, so that what RBAC grants, the authorizer's own access included, never waits for the webhook.
  - type: RBAC
    name: rbac
  - type: Node
    name: node
  - type: Webhook
    name: seed-authorizer
    webhook:
      # No caching. The API server reads 0s as unset, and would then keep answers for 5m and 30s.
      authorizedTTL: 1ns
      unauthorizedTTL: 1ns
      timeout: 10s
      failurePolicy: NoOpinion
      subjectAccessReviewVersion: v1
      matchConditionSubjectAccessReviewVersion: v1
      matchConditions:
        # Gardenlets, and the ServiceAccounts of Seeds' namespaces, as which extensions come.
        - expression: >-
            has(request.groups) && request.groups.exists(group,
            group == 'gardener.cloud:system:seeds' || group.startsWith('system:serviceaccounts:seed-'))
        - expression: has(request.resourceAttributes)
      connectionInfo:
        type: KubeConfigFile
        kubeConfigFile: /etc/kubernetes/seed-authorizer/webhook.kubeconfig
