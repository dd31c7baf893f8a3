# skaffold dev                                          builds, deploys and forwards the ports, and again after each edit
# skaffold run -p production --default-repo REGISTRY    pushes the image and deploys the production overlay
apiVersion: skaffold/v4beta11
kind: Config
metadata:
  name: prparty

build:
  artifacts:
    - image: prparty
      docker:
        dockerfile: deploy/Dockerfile

deploy:
  helm:
    releases:
      - name: prparty
        chartPath: deploy/helm/prparty
        namespace: prparty
        createNamespace: true
        wait: true
        setValueTemplates:
          image.repository: "{{.IMAGE_REPO_prparty}}"
          # Skaffold adds a digest only to an image that it pushed; a local one is tagged with its id.
          image.tag: "{{.IMAGE_TAG_prparty}}"

profiles:
  - name: development
    activation:
      - command: dev
    patches:
      - op: add
        path: /deploy/helm/releases/0/setValues
        value:
          serviceDefaults.stopDelaySeconds: "0"
          services.gateway.stopDelaySeconds: "0"
          settings.PRPARTY_LOG_LEVEL: debug
    portForward:
      - {resourceType: service, resourceName: prparty, namespace: prparty, port: 8080}
      - {resourceType: service, resourceName: prparty, namespace: prparty, port: 50051}

  # Expects the Secrets prparty-access and prparty-database, as in docs/deployment.md.
  - name: production
    build:
      tagPolicy:
        inputDigest: {}
      local:
        push: true
    patches:
      - op: add
        path: /deploy/helm/releases/0/valuesFiles
        value: [deploy/helm/prparty/values-production.yaml]
      - op: add
        path: /deploy/helm/releases/0/setValues
        value:
          auth.existingSecret: prparty-access
          database.existingSecret: prparty-database
