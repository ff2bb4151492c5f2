<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">
  <soap:Body>
    <PlaceOrder xmlns="urn:shop:orders">
      <orderId>A-1001</orderId>
      <customer>C-42</customer>
      <line><sku>kettle</sku><quantity>2</quantity><price>19.90</price></line>
    </PlaceOrder>
  </soap:Body>
</soap:Envelope>
