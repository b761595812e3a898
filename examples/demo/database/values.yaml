image: sim/ready:16.4
maxConnections: 100
persistence:
  # Without it, the data lives only as long as the pod.
  enabled: true
  size: 20Gi
