(class_declaration "interface" name: (_) @name (class_body)? @body) @interface
(class_declaration name: (_) @name (enum_class_body) @body) @enum
(class_declaration name: (_) @name (class_body)? @body) @class
(object_declaration name: (_) @name (class_body)? @body) @class
(function_declaration (user_type) @owner . name: (_) @name (function_body)? @body) @function
(function_declaration name: (_) @name (function_body)? @body) @function
(type_alias type: (identifier) @name) @type
(property_declaration (variable_declaration (identifier) @name)) @variable
(class_parameter ["val" "var"] . (identifier) @name) @field
(enum_entry (identifier) @name) @field

(delegation_specifier [(user_type) (constructor_invocation)] @base)

(import (qualified_identifier) @module) @import

[(line_comment) (block_comment)] @comment
(annotation) @lead
