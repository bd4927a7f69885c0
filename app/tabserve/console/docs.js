// The API docs: Swagger UI, with a key in its curl commands where one is needed.

const KEY_HEADER = ["headers", "Authorization"];

/** A browser that has signed in sends the key by itself, so Swagger UI does not know that curl needs one. */
function withKey(Curl, system) {
  return (props) => {
    const needsKey = system.specSelectors.securityDefinitions()?.size > 0;
    const lacksKey = needsKey && !props.request.hasIn(KEY_HEADER);
    const request = lacksKey ? props.request.setIn(KEY_HEADER, "Bearer YOUR_API_KEY") : props.request;
    return system.React.createElement(Curl, { ...props, request });
  };
}

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger-ui",
  deepLinking: true,
  defaultModelExpandDepth: 4, // or each key's description takes a click of its own
  showExtensions: true,
  showCommonExtensions: true,
  validatorUrl: null,
  plugins: [() => ({ wrapComponents: { curl: withKey } })],
});
