//! WSDL 1.1 contracts.
