# kubectl apply --kustomize deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [statefulset.yaml, services.yaml]

images:
  # Build deploy/Dockerfile, push it, and name it here. As it stands, this name is in no registry.
  - name: wsmb
    newName: registry.example.invalid/wsmb
    newTag: 0.1.0

configMapGenerator:
  # List the contracts and stylesheets too.
  - name: wsmb
    files: [wsmb.yaml]
    # The bus reloads a changed file, so the pod need not be replaced.
    options: {disableNameSuffixHash: true}
