<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/" xmlns:o="urn:shop:orders"
                exclude-result-prefixes="o">
  <xsl:template match="/">
    <soap:Envelope>
      <soap:Body>
        <GetRating xmlns="urn:crm">
          <customer><xsl:value-of select="//o:customer"/></customer>
        </GetRating>
      </soap:Body>
    </soap:Envelope>
  </xsl:template>
</xsl:stylesheet>
