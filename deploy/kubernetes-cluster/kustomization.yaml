# Three nodes on one PostgreSQL: kubectl apply --kustomize deploy/kubernetes-cluster
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# The image is named there.
resources: [../kubernetes, budget.yaml]

patches:
  - path: statefulset.yaml

configMapGenerator:
  # List the contracts and stylesheets too, and the file that the URL's `sslrootcert` names.
  - name: wsmb
    behavior: replace
    files: [wsmb.yaml]
    options: {disableNameSuffixHash: true}
