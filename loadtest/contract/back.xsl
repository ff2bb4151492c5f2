<?xml version="1.0" encoding="UTF-8"?>
<!-- Matches only what there.xsl writes, so a right reply proves that both have run. -->
<xsl:stylesheet version="1.0"
    xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
    xmlns:m="http://services.samples/xsd">
  <xsl:template match="*">
    <xsl:copy>
      <xsl:copy-of select="@*"/>
      <xsl:apply-templates/>
    </xsl:copy>
  </xsl:template>

  <xsl:template match="m:placeTrades">
    <m:buyStocksResponse><xsl:apply-templates select="trade"/></m:buyStocksResponse>
  </xsl:template>

  <xsl:template match="trade">
    <order>
      <symbol><xsl:value-of select="ticker"/></symbol>
      <buyerID><xsl:value-of select="account"/></buyerID>
      <price><xsl:value-of select="limit"/></price>
      <volume><xsl:value-of select="shares"/></volume>
    </order>
  </xsl:template>
</xsl:stylesheet>
