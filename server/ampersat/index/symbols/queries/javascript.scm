(field_definition property: (_) @name value: (arrow_function body: (_) @body)) @function
(field_definition property: (_) @name) @field

(class_heritage [(identifier) (member_expression)] @base)
