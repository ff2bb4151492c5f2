# Callers keep the v1 contract, on SOAP 1.1, while the back end has moved to v2: other names, other actions, SOAP 1.2.
# The stylesheets rename the Body. Since the destination has its own `wsdl`, the action and the version follow.

destinations:
  sales:
    url: ${SHOP:-http://127.0.0.1:8081}/v2/sales
    wsdl: shop/sales-v2.wsdl
    timeout: 10s

services:
  orders:
    wsdl: shop/orders.wsdl
    request:
      - validate
      - xslt: shop/v1-to-v2.xsl
    to: {use: sales}
    response:
      - xslt: shop/v2-to-v1.xsl
      - validate

tests:
  an order becomes a sale, and its reply comes back as v1:
    request: shop/order.xml
    mocks:
      sales: shop/booked.xml
    expect:
      sent:
        sales:
          values:
            $action: urn:shop:sales:2/SubmitSale
            namespace-uri(/*): http://www.w3.org/2003/05/soap-envelope
          xml: |
            <SubmitSale xmlns="urn:shop:sales:2">
              <reference>A-1001</reference>
              <buyer>C-42</buyer>
              <item><article>kettle</article><count>2</count><unitPrice>19.90</unitPrice></item>
              <item><article>teapot</article><count>1</count><unitPrice>34.50</unitPrice></item>
            </SubmitSale>
      xml: |
        <Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/">
          <Body>
            <PlaceOrderResponse xmlns="urn:shop:orders">
              <orderId>A-1001</orderId>
              <status>booked</status>
              <total>34.50</total>
            </PlaceOrderResponse>
          </Body>
        </Envelope>

  a fault of v2 comes back in SOAP 1.1:
    request: shop/status.xml
    mocks:
      sales:
        fault: {code: Sender, reason: there is no order A-1001}
    expect:
      status: 500
      fault: Client
      values:
        //faultstring: there is no order A-1001
