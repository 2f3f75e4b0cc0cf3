# A Ray cluster for studies, on KubeRay 1.6 or newer. See docs/cluster.md.
# Build the image from cluster/Dockerfile, and put its name in the one place below.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: bearing-study
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
  headGroupSpec:
    rayStartParams:
      num-cpus: "0"  # the head runs the driver, and no trials
      dashboard-host: 127.0.0.1  # nothing outside the pod can reach it
    template:
      spec:
        containers:
          - name: head
            image: &image bearing-study:0.1.0
            env: &private
              - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
              - {name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:9"}
            ports:
              - {name: gcs-server, containerPort: 6379}
            resources:
              limits: {cpu: "2", memory: 8Gi}
            volumeMounts:
              - {name: studies, mountPath: /studies}
        volumes:
          - name: studies
            persistentVolumeClaim: {claimName: bearing-study}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 0  # a study asks for its workers, and they go a minute after it ends
      minReplicas: 0
      maxReplicas: 4
      # With several kinds of card, give each a group that declares it by Ray's name for it:
      # rayStartParams: {resources: '"{\"accelerator_type:A100\": 1}"'}
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: worker
              image: *image
              env: *private
              resources:
                limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: bearing-study
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
