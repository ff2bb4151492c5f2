listen: 0.0.0.0:8080
admin:
  listen: 0.0.0.0:9464
  token: ${WSMB_TOKEN}      # otherwise each node would make its own
store: ${DATABASE}
log:
  format: json
limits:
  in_flight: 1GiB           # keep the container's memory limit well above this
  drain_timeout: 75s        # keep terminationGracePeriodSeconds above this and the preStop sleep together

services:
  # Put your own in its place.
  orders:
    to: http://legacy:8080/orders
    reliability:
      queue: {}
