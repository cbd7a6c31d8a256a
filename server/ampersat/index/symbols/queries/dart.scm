; A function's body follows its signature, and is no part of that node.

(class_definition name: (_) @name) @class
(mixin_application_class (identifier) @name) @class
(mixin_declaration (identifier) @name (class_body) @body) @trait
(enum_declaration name: (_) @name) @enum
(extension_declaration name: (_) @name) @class
(extension_declaration !name class: (type_identifier) @name) @extension
(extension_type_declaration name: (_) @name) @class
(type_alias "typedef" . (type_identifier) @name . [(type_parameters) "="]) @type
(type_alias (type_identifier) @name . (formal_parameter_list)) @type
(_
  [(function_signature name: (_) @name) (getter_signature name: (_) @name) (setter_signature name: (_) @name)] @function
  . (function_body) @body)
(_
  (method_signature
    [
      (function_signature name: (_) @name)
      (getter_signature name: (_) @name)
      (setter_signature name: (_) @name)
      (operator_signature "operator" . _ @name)
      (constructor_signature (identifier) @name . (formal_parameter_list))
      (factory_constructor_signature (identifier) @name . (formal_parameter_list))
    ]) @function
  . (function_body) @body)
(declaration
  [
    (function_signature name: (_) @name)
    (getter_signature name: (_) @name)
    (setter_signature name: (_) @name)
    (operator_signature "operator" . _ @name)
    (constructor_signature (identifier) @name . (formal_parameter_list))
    (constant_constructor_signature (identifier) @name . (formal_parameter_list))
    (factory_constructor_signature (identifier) @name . (formal_parameter_list))
    (redirecting_factory_constructor_signature (identifier) @name . (formal_parameter_list))
  ]) @function
(program
  [(function_signature name: (_) @name) (getter_signature name: (_) @name) (setter_signature name: (_) @name)] @function)
(declaration (_ [(static_final_declaration . (_) @name) (initialized_identifier . (_) @name)])) @variable
(declaration (identifier_list (identifier) @name)) @variable
(program (_ [(static_final_declaration . (_) @name) (initialized_identifier . (_) @name)] @variable))
(enum_constant name: (_) @name) @field

(superclass (type_identifier) @base)
(mixins (type_identifier) @base)
(interfaces (type_identifier) @base)
(mixin_declaration (type_identifier) @base)

(import_specification [(configurable_uri . (uri) @module) (uri) @module]) @import
(library_export (configurable_uri . (uri) @module)) @import
(part_directive (uri) @module) @import
(part_of_directive (uri) @module) @import

[(comment) (documentation_comment)] @comment
(annotation) @lead
