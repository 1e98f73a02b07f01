# The least that a program needs in order to use KubernetesSandbox from inside a cluster.
#
#   kubectl create namespace sandboxes
#   kubectl apply --namespace sandboxes --filename deploy/kubernetes-rbac.yaml
#
# Whoever may create pods in a namespace can read its secrets, so keep nothing else there.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: anyshell
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: anyshell
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  # kubectl opens a WebSocket with GET, and falls back to SPDY with POST.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # One policy, anyshell-offline, denies all traffic to the pods with that label.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create]
  # Only to say why a pod did not start.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: anyshell
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: anyshell
subjects:
  - kind: ServiceAccount
    name: anyshell
