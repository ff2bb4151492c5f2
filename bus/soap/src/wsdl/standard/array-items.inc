<!-- The content of a SOAP-encoded array. zeep recognises an array only if its content is a reference to a group. -->
<xs:group name="items">
  <xs:sequence><xs:any processContents="lax" minOccurs="0" maxOccurs="unbounded"/></xs:sequence>
</xs:group>
