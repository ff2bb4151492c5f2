# `wsmb check` finds mistakes in this file, and `wsmb schema --markdown` describes every key.

listen: 127.0.0.1:8080      # 0.0.0.0:8080 takes calls from other machines
admin:
  listen: 127.0.0.1:9464    # the console, /healthz, /readyz and /metrics

services:
  # Offered at /example, and sent on to the sample shop of `wsmb demo --shop-only`.
  example:
    to: http://127.0.0.1:8081/orders

  # Put your own in its place:
  # orders:
  #   wsdl: http://legacy:8080/orders?wsdl
