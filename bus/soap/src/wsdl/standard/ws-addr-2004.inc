<xs:element name="EndpointReference" type="t:EndpointReferenceType"/>
<xs:complexType name="EndpointReferenceType">
  <xs:sequence>
    <xs:element name="Address" type="t:AttributedURI"/>
    <xs:element name="ReferenceProperties" type="t:ReferencePropertiesType" minOccurs="0"/>
    <xs:element name="ReferenceParameters" type="t:ReferenceParametersType" minOccurs="0"/>
    <xs:element name="PortType" type="t:AttributedQName" minOccurs="0"/>
    <xs:element name="ServiceName" type="t:ServiceNameType" minOccurs="0"/>
    <xs:any namespace="##other" processContents="lax" minOccurs="0" maxOccurs="unbounded"/>
  </xs:sequence>
  <xs:anyAttribute namespace="##other" processContents="lax"/>
</xs:complexType>
<xs:complexType name="ReferencePropertiesType">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
</xs:complexType>
<xs:complexType name="ReferenceParametersType">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
</xs:complexType>
<xs:complexType name="ServiceNameType">
  <xs:simpleContent>
    <xs:extension base="xs:QName">
      <xs:attribute name="PortName" type="xs:NCName"/>
      <xs:anyAttribute namespace="##other" processContents="lax"/>
    </xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:element name="ReplyTo" type="t:EndpointReferenceType"/>
<xs:element name="From" type="t:EndpointReferenceType"/>
<xs:element name="FaultTo" type="t:EndpointReferenceType"/>
<xs:element name="MessageID" type="t:AttributedURI"/>
<xs:element name="To" type="t:AttributedURI"/>
<xs:element name="Action" type="t:AttributedURI"/>
<xs:complexType name="AttributedURI">
  <xs:simpleContent>
    <xs:extension base="xs:anyURI"><xs:anyAttribute namespace="##other" processContents="lax"/></xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:complexType name="AttributedQName">
  <xs:simpleContent>
    <xs:extension base="xs:QName"><xs:anyAttribute namespace="##other" processContents="lax"/></xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:element name="RelatesTo" type="t:Relationship"/>
<xs:complexType name="Relationship">
  <xs:simpleContent>
    <xs:extension base="xs:anyURI">
      <xs:attribute name="RelationshipType" type="xs:QName"/>
      <xs:anyAttribute namespace="##other" processContents="lax"/>
    </xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:element name="RetryAfter" type="t:RetryAfterType"/>
<xs:complexType name="RetryAfterType">
  <xs:simpleContent>
    <xs:extension base="xs:nonNegativeInteger">
      <xs:anyAttribute namespace="##other" processContents="lax"/>
    </xs:extension>
  </xs:simpleContent>
</xs:complexType>
<xs:simpleType name="RelationshipTypeValues"><xs:restriction base="xs:QName"/></xs:simpleType>
<xs:simpleType name="FaultSubcodeValues"><xs:restriction base="xs:QName"/></xs:simpleType>
<xs:attribute name="Action" type="xs:anyURI"/>
