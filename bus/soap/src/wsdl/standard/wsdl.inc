<xs:attribute name="arrayType" type="xs:string"/>
<xs:attribute name="required" type="xs:boolean"/>
<xs:element name="definitions" type="t:tDefinitions"/>
<xs:complexType name="tDefinitions">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
  <xs:anyAttribute processContents="lax"/>
</xs:complexType>
<xs:complexType name="tDocumentation" mixed="true">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
</xs:complexType>
<xs:complexType name="tExtensibilityElement" abstract="true"><xs:attribute ref="t:required"/></xs:complexType>
