<xs:import namespace="http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd"/>
<xs:attributeGroup name="identified">
  <xs:attribute ref="u:Id"
    xmlns:u="http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd"/>
  <xs:anyAttribute namespace="##other" processContents="lax"/>
</xs:attributeGroup>
<xs:complexType name="AttributedString">
  <xs:simpleContent>
    <xs:extension base="xs:string"><xs:attributeGroup ref="t:identified"/></xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:complexType name="PasswordString">
  <xs:simpleContent>
    <xs:extension base="t:AttributedString"><xs:attribute name="Type" type="xs:anyURI"/></xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:complexType name="EncodedString">
  <xs:simpleContent>
    <xs:extension base="t:AttributedString"><xs:attribute name="EncodingType" type="xs:anyURI"/></xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:element name="Password" type="t:PasswordString"/>
<xs:element name="Nonce" type="t:EncodedString"/>
<xs:element name="UsernameToken" type="t:UsernameTokenType"/>
<xs:complexType name="UsernameTokenType">
  <xs:sequence>
    <xs:element name="Username" type="t:AttributedString"/>
    <xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/>
  </xs:sequence>
  <xs:attributeGroup ref="t:identified"/>
</xs:complexType>
<xs:element name="BinarySecurityToken" type="t:BinarySecurityTokenType"/>
<xs:complexType name="BinarySecurityTokenType">
  <xs:simpleContent>
    <xs:extension base="t:EncodedString"><xs:attribute name="ValueType" type="xs:anyURI"/></xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:element name="KeyIdentifier" type="t:KeyIdentifierType"/>
<xs:complexType name="KeyIdentifierType">
  <xs:simpleContent>
    <xs:extension base="t:EncodedString"><xs:attribute name="ValueType" type="xs:anyURI"/></xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:element name="Reference" type="t:ReferenceType"/>
<xs:complexType name="ReferenceType">
  <xs:attribute name="URI" type="xs:anyURI"/>
  <xs:attribute name="ValueType" type="xs:anyURI"/>
  <xs:anyAttribute namespace="##other" processContents="lax"/>
</xs:complexType>
<xs:element name="Embedded" type="t:EmbeddedType"/>
<xs:complexType name="EmbeddedType">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
  <xs:attribute name="ValueType" type="xs:anyURI"/>
  <xs:anyAttribute namespace="##other" processContents="lax"/>
</xs:complexType>
<xs:element name="SecurityTokenReference" type="t:SecurityTokenReferenceType"/>
<xs:complexType name="SecurityTokenReferenceType">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
  <xs:attribute ref="t:Usage"/>
  <xs:attributeGroup ref="t:identified"/>
</xs:complexType>
<xs:attribute name="Usage" type="t:tUsage"/>
<xs:simpleType name="tUsage"><xs:list itemType="xs:anyURI"/></xs:simpleType>
<xs:element name="Security" type="t:SecurityHeaderType"/>
<xs:complexType name="SecurityHeaderType">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
  <xs:anyAttribute namespace="##other" processContents="lax"/>
</xs:complexType>
<xs:element name="TransformationParameters" type="t:TransformationParametersType"/>
<xs:complexType name="TransformationParametersType">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
  <xs:anyAttribute namespace="##other" processContents="lax"/>
</xs:complexType>
<xs:simpleType name="FaultcodeEnum"><xs:restriction base="xs:QName"/></xs:simpleType>
