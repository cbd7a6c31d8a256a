(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @namespace
(alias_declaration name: (_) @name) @type
(concept_definition name: (_) @name) @type
(field_declaration
  declarator: [(function_declarator) (pointer_declarator (function_declarator)) (reference_declarator (function_declarator))]
  @name) @declaration
(field_declaration declarator: (reference_declarator (field_identifier) @name)) @field
(declaration declarator: (reference_declarator (function_declarator) @name)) @declaration

(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)

(template_declaration parameters: (_) @lead)
