apiVersion: windvane.dev/v1
kind: Notifier
metadata:
  name: team
spec:
  type: Slack
  # Its key `url` holds the address of an incoming webhook.
  secretRef:
    name: chat
