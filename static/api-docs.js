const docs = document.getElementById("api-docs");

SwaggerUIBundle({
  domNode: docs,
  url: docs.dataset.schema,
  deepLinking: true,
  docExpansion: "none",
  defaultModelsExpandDepth: 0,
  filter: true,
  // Left on, it sends the schema's address to a validator on the internet.
  validatorUrl: null,
  // "Try it out" acts as whoever is signed in.
  requestInterceptor(request) {
    if (request.method && request.method !== "GET") request.headers["X-CSRFToken"] = docs.dataset.csrfToken;
    return request;
  },
});
