apiVersion: v1
kind: Pod
metadata:
  {{- include "prparty.metadata" (list $ "test") | nindent 2 }}
    app.kubernetes.io/component: test
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "prparty.pod" (list $ 10001) | nindent 2 }}
  {{- include "prparty.placement" .Values.serviceDefaults | indent 2 }}
  restartPolicy: Never
  containers:
    - name: review
      {{- include "prparty.container" (list $ .Values.image) | nindent 6 }}
      command:
        - sh
        - -ec
        - |
          export PRPARTY_TOKEN="$(echo "$API_TOKENS" | {{ include "prparty.firstToken" . }})"
          prparty demo upload --format json --server {{ include "prparty.name" . }}:50051 > /tmp/review.json
          python3 -c '
          import json
          review = json.load(open("/tmp/review.json"))
          print({name: review[name] for name in ("id", "verdict", "complete", "total_damage", "gaps")})
          raise SystemExit(review["verdict"] != "blocked" or not review["complete"])'
      env:
        - name: API_TOKENS
          valueFrom:
            secretKeyRef: {name: {{ include "prparty.authSecret" . | quote }}, key: api-tokens, optional: true}
      resources: {{ toJson .Values.serviceDefaults.resources }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
  volumes:
    - name: tmp
      emptyDir: {sizeLimit: 64Mi}
