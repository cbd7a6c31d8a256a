(class_declaration declaration_kind: "extension" name: (_) @name) @extension
(class_declaration declaration_kind: "struct" name: (_) @name) @struct
(class_declaration declaration_kind: "enum" name: (_) @name) @enum
(class_declaration name: (_) @name) @class
(protocol_declaration name: (_) @name) @interface
(function_declaration "func" . (simple_identifier) @name) @function
(protocol_function_declaration "func" . (simple_identifier) @name) @function
(init_declaration "init" @name) @function
(typealias_declaration "typealias" . (type_identifier) @name) @type
(property_declaration (pattern (simple_identifier) @name)) @variable
(protocol_property_declaration (pattern (simple_identifier) @name)) @variable
(enum_entry name: (simple_identifier) @name) @field

(inheritance_specifier) @base

(import_declaration (identifier) @module @import)

[(comment) (multiline_comment)] @comment
(attribute) @lead
