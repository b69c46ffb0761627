"""Every error is a JSON object with one key, `error`."""

from django.http import HttpRequest, JsonResponse


def error_response(status: int, message: str) -> JsonResponse:
    response = JsonResponse({"error": message}, status=status)
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def bad_request(request: HttpRequest, exception: Exception) -> JsonResponse:
    return error_response(400, "the request is malformed")


def forbidden(request: HttpRequest, exception: Exception) -> JsonResponse:
    return error_response(403, "forbidden")


def not_found(request: HttpRequest, exception: Exception | None = None) -> JsonResponse:
    return error_response(404, "no such endpoint")


def server_error(request: HttpRequest) -> JsonResponse:
    return error_response(500, "internal error; see the controller's log")
