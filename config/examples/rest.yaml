# The shop in JSON as well as SOAP. Its OpenAPI document is at /orders/openapi.json.
#   curl --json @shop/order.json http://127.0.0.1:8080/orders/PlaceOrder
#   curl http://127.0.0.1:8080/orders/A-1001/status

services:
  orders:
    wsdl: shop/orders.wsdl
    to: ${SHOP:-http://127.0.0.1:8081}/orders
    rest: true
    operations:
      GetStatus:
        rest: {method: GET, path: "/orders/{orderId}/status"}
      PlaceOrder:
        request:
          - validate: {json_schema: shop/order-rules.json}

tests:
  an order in JSON reaches the shop as SOAP:
    request: {json: shop/order.json, operation: PlaceOrder}
    mocks:
      /orders: shop/accepted.xml
    expect:
      sent: {/orders: 1}

  an order that breaks the rules does not:
    request:
      operation: PlaceOrder
      json: '{"orderId": "A-1", "customer": "acme", "line": [{"sku": "x", "quantity": 5000, "price": 1}]}'
    expect:
      fault: {code: invalid-message, reason: /line/0/quantity}
      sent: {}
