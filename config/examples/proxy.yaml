# The smallest useful file: the service at /orders, its contract at /orders?wsdl, and metrics.

services:
  orders:
    wsdl: ${SHOP:-http://127.0.0.1:8081}/orders?wsdl
