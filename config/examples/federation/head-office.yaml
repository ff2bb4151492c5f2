# Two federations. Marketing has PDF generators and clerks here, and an archive on the branch's bus. It reaches the
# order system only through the operation that the sales desk bridges. `./tour` runs it all.

listen: 127.0.0.1:${HEAD_OFFICE_PORT:-8080}
admin: {listen: "127.0.0.1:${HEAD_OFFICE_ADMIN_PORT:-9464}"}
store: ${DATA:-wsmb-data}/head-office

namespaces:
  m: urn:marketing

callers:
  campaigns: {api_key: "${KEYS:-example}-campaigns"}
  print-shop: {api_key: "${KEYS:-example}-print-shop"}
  sales-desk: {api_key: "${KEYS:-example}-sales-desk"}
  agency: {api_key: "${KEYS:-example}-agency"}
  erp: {api_key: "${KEYS:-example}-erp"}

registry:
  types:
    PdfGenerator: {wsdl: contracts/pdf.wsdl}
    Archive: {wsdl: contracts/archive.wsdl}
    Clerk: {wsdl: contracts/clerk.wsdl, properties: {role: text}}
    Orders: {wsdl: ../shop/orders.wsdl}

  federations:
    marketing:
      members: [campaigns, print-shop, sales-desk]
      admits: agency
      request: validate
      addresses:
        - {url: "http://127.0.0.1:*/pdf", exporters: print-shop, timeout: 10s}
      offers:
        legal-1:
          type: Clerk
          url: ${SERVICES:-http://127.0.0.1:8090}/clerks/legal-1
          operations: Review
          properties: {role: legal}
        legal-2:
          type: Clerk
          url: ${SERVICES:-http://127.0.0.1:8090}/clerks/legal-2
          operations: Review
          properties: {role: legal}
        finance-1:
          type: Clerk
          url: ${SERVICES:-http://127.0.0.1:8090}/clerks/finance-1
          operations: Review
          properties: {role: finance}
      links:
        branch:
          to:
            url: http://127.0.0.1:${BRANCH_PORT:-8082}/federations/records
            credentials: {bearer: "${KEYS:-example}-head-office"}
          types: Archive

    orders:
      members: [erp, sales-desk]
      types: Orders
      offers:
        erp:
          type: Orders
          member: erp
          url: ${SERVICES:-http://127.0.0.1:8090}/erp
          operations: [PlaceOrder, GetStatus]

services:
  forms:
    wsdl: contracts/clerk.wsdl
    callers: known
    to:
      url: trader:Clerk
      federation: marketing
      where: $role = //m:role
      choose: best
      by: $in_flight

tests:
  a form goes to a clerk in its role:
    request:
      service: forms
      caller: campaigns
      body: <Review xmlns="urn:marketing"><role>finance</role><seconds>0</seconds></Review>
    expect:
      sent: {finance-1: 1}

  marketing cannot call the order federation:
    request: {service: orders/Orders, caller: campaigns, body: ../shop/order.xml}
    expect:
      fault: forbidden
      sent: {}
