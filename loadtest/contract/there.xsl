<?xml version="1.0" encoding="UTF-8"?>
<!-- Renames every element of the request, for a back end with another vocabulary. -->
<xsl:stylesheet version="1.0"
    xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:m="http://services.samples/xsd">
  <xsl:template match="*">
    <xsl:copy>
      <xsl:copy-of select="@*"/>
      <xsl:apply-templates/>
    </xsl:copy>
  </xsl:template>

  <xsl:template match="m:buyStocks">
    <m:placeTrades><xsl:apply-templates select="order"/></m:placeTrades>
  </xsl:template>

  <xsl:template match="order">
    <trade>
      <ticker><xsl:value-of select="symbol"/></ticker>
      <account><xsl:value-of select="buyerID"/></account>
      <limit><xsl:value-of select="price"/></limit>
      <shares><xsl:value-of select="volume"/></shares>
    </trade>
  </xsl:template>
</xsl:stylesheet>
