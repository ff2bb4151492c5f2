# Invalid requests never reach the shop. Invalid replies pass, but are counted and logged.

services:
  orders:
    wsdl: ${SHOP:-http://127.0.0.1:8081}/orders?wsdl
    request:
      - validate
    response:
      - validate: {mode: report}
