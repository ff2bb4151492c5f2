<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">
  <soap:Body>
    <GetStatus xmlns="urn:shop:orders"><orderId>A-1001</orderId></GetStatus>
  </soap:Body>
</soap:Envelope>
