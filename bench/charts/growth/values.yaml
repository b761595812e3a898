stamp: first
# Half are ConfigMaps, and half Secrets.
objects: 0
# Of 250 KB each.
crds: 0
# Each uses an anchor of 70 KB 100 times.
anchoredDocuments: 0
notesMegabytes: 0
errorKilobytes: 0
# The length of one list in one object, all of whose items change with the stamp.
variables: 0
# Lines of a ConfigMap, which show the values under `secrets` in turn.
lines: 0
secrets: {}
keys: 0
