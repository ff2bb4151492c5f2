# The smallest useful file: the service at /orders, its contract at /orders?wsdl, and metrics.

services:
  orders:
    wsdl: ${SHOP:-http://127.0.0.1:8081}/orders?wsdl

# The rest is for `wsmb test`, which runs offline.

test_setup:
  files:
    ${SHOP:-http://127.0.0.1:8081}/orders?wsdl: shop/orders.wsdl

tests:
  an order and its reply pass unchanged:
    request: shop/order.xml
    mocks:
      /orders: shop/accepted.xml
    expect:
      sent:
        /orders: {xml: shop/order.xml}
      xml: shop/accepted.xml

  the caller is told when the shop is down:
    request: {sample: GetStatus}
    mocks:
      /orders: unreachable
    expect: {status: 503, fault: destination-unreachable}
