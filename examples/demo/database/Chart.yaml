apiVersion: v2
name: database
description: A database with a volume, for the demo
version: 3.2.0
appVersion: "16.4"
